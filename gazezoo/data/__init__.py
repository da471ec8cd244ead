"""From a dataset's table and files to batches on the device."""

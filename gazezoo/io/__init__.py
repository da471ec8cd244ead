"""Files, images, downloads, messages and progress: what touches the world outside the process."""

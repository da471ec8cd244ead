"""`gazezoo cache`."""

import gazezoo
from gazezoo.cli import options as o
from gazezoo.io.messages import printable

app = o.new_app("See what the cache holds, or clear it.")


@app.command("list")
def list_command() -> None:
    """List the cache's entries, the largest first."""
    entries = gazezoo.list_cache()
    for entry in entries:
        print(f"{entry.size / 1e6:>10,.1f} MB  {printable(entry.content)}{'' if entry.usable else ' (cannot be used)'}")
    print(f"{sum(entry.size for entry in entries) / 1e6:>10,.1f} MB  in all, in {gazezoo.cache_folder('')}")


@app.command()
def clear() -> None:
    """Delete all of it. Whatever is needed is made again."""
    print(f"Freed {gazezoo.clear_cache() / 1e6:,.1f} MB.")

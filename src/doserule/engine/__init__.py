"""From a tree and arrays to values and outcomes. Nothing here touches a file."""

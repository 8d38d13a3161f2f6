"""What nestner keeps on disk: model folders, checkpoints, and their earlier formats."""

"""Using the database safely: transactions, staging, snapshots, upgrades and backups."""

"""The scripts behind the accuracy tables. Each takes the folder of real music."""

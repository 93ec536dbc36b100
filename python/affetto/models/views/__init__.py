"""From tracks to kernels: SPECs, the front end, stored densities and landmarks."""

"""Statistics on plain arrays. `patients` numbers each row's patient."""

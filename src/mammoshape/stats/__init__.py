"""Statistics on plain arrays.

A row is one mass. `patients` holds a whole number for each row, which is equal for the rows of one
patient. Intervals are 95%, and allow for a patient's rows being alike.
"""

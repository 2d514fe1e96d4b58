"""The run lengths that VOT averages its expected overlap over, by year. The CLI imports this without NumPy."""

EAO_RANGES = {"2016": (108, 371), "2018": (100, 356), "2019": (46, 291)}
DEFAULT_EAO_YEAR = "2018"

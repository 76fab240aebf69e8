"""Queries for plain questions about one table: a lookup, a list, a count, a total or a ranking.

Left to write SQL, a small model invents filters, drops others and counts what it should add up. Here the
question's own words settle all that they can, and the model only picks among the readings that remain.
"""

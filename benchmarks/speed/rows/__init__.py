"""One module per row of the speed table; the command finds them by itself.

A module has a one-line docstring, which is its title, and a function
`compare(bench: Bench) -> Iterator[Comparison]`.
"""

"""The methods of `MapClient`, by subject."""

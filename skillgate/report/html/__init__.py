"""The report and the evidence sheet as self-contained pages."""

"""A document as HTML, PDF, terminal text, Markdown or a spreadsheet."""

"""Results as tables, outlines, DICOM objects, pictures and reports."""

"""The data of the page's map. Its script is in templates/viewer."""

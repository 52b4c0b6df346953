"""Running as a web server. Nothing here knows of studies."""

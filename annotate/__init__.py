"""The Django project and app: importing, assigning, rating, administering and exporting."""

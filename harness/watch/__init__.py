"""The service that watches live rows with a registered model, and tells people of incidents."""

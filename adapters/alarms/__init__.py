"""From scores and departures to alarms, events and incidents, for every detector and interface."""

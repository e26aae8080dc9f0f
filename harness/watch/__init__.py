"""The service that follows a fleet's live rows, and tells people of incidents.

```
 HTTP, MQTT, a file -> inbox -> engine -> ledger -> notices, page, metrics
                                  |
                registry -> version -> machines -> recent rows -> train, promote
```

A source acknowledges rows once they are in the inbox. The engine takes them out in rounds, and all
that a round finds goes into the ledger in one transaction, with its place in the inbox. A kill
therefore undoes a round whole or not at all. Only the streams are too large to save each round.
They are saved now and then, and brought up to date from the kept rows, which raises nothing again.

`service.py` puts the parts together, and is the place to start reading.
"""

"""Options' events: kept in the store by `outbox`, and moved from there to Kafka by `relay`."""

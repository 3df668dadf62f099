"""Where readings come from: Kafka, a growing file, HTTP, MQTT, or the program itself."""

database: ${DATABASE_URL}
pipelines:
  buses:
    source:
      kafka: &topic {brokers: ["${KAFKA_BROKERS}"], topic: bus-positions}
      key: [bus]
      version: seen
    target:
      table: live.buses
      time_column: seen
      expire_after: 5m
    keep_versions: false
    follow: true
  trail:
    source:
      kafka: *topic
      key: [bus, seen]
    target:
      table: live.bus_trail
      strategy: append
      time_column: seen
      partition: {every: day, keep: 30d}
    rollups:
      - table: live.route_speeds
        time: {column: seen, bucket: hour}
        group_by: {route: route}
        measures: {reports: count(*), speed: avg(speed)}
    backpressure: {mode: shed, lag: 5m, track: [bus], every: 30s}
    keep_versions: false
    follow: true

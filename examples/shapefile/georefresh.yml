database: ${DATABASE_URL}
pipelines:
  zones:
    source:
      files: drop/zones-*.zip
      key: [ZONE_ID]
    transform:
      rename: {ZONE_ID: id, RISK: risk}
    target:
      table: live.flood_zones
    schedule: CRON_TZ=Europe/London 30 3 * * *
    gates:
      - {type: deletes, share: 0.3}
    tiles:
      purge:
        - {type: list, dir: expired}

database: ${DATABASE_URL}
pipelines:
  parcels:
    source:
      database: ${SOURCE_URL}
      table: land.parcel_map
      key: [id]
      watch:
        - table: land.parcels
        - {table: land.owners, match: {id: owner_id}}
    target:
      table: live.parcels
    schedule: 1m
    tiles:
      minzoom: 10
      maxzoom: 16
      properties: [owner]
      purge:
        - name: inner
          type: varnish
          url: ${VARNISH_URL}/tiles/parcels/{z}/{x}/{y}.mvt
        - name: edge
          type: nginx
          url: ${NGINX_URL}/tiles/parcels/{z}/{x}/{y}.mvt
          after: [inner]

services:
  grafana:
    image: grafana/grafana:10.4.1
    restart: always

# A template that Traefik fills in from its environment. Each *_HOSTS is a list with spaces between.
# There is no access log, since some apps carry their token in the URL.
tls:
  stores:
    default:
      defaultCertificate:
        certFile: '{{ env "CERTIFICATES" }}/certificate.pem'
        keyFile: '{{ env "CERTIFICATES" }}/key.pem'
  options:
    senders:
      minVersion: VersionTLS12
      {{- if env "CLIENT_CA" }}
      clientAuth:
        caFiles: ['{{ env "CERTIFICATES" }}/{{ env "CLIENT_CA" }}']
        clientAuthType: RequireAndVerifyClientCert
      {{- end }}

http:
  routers:
    ingest:
      entryPoints: [https]
      rule: 'Host(`{{ env "DOMAIN" }}`) && (PathPrefix(`/v1/ingest/`) || Path(`/readyz`))'
      service: ingest
      tls: {options: senders}
    grpc:
      entryPoints: [https]
      rule: 'Host(`{{ env "DOMAIN" }}`) && PathPrefix(`/arrivals.v1.Ingest/`)'
      service: grpc
      tls: {options: senders}
    streams:
      entryPoints: [https]
      rule: 'Host(`board.{{ env "DOMAIN" }}`) && PathRegexp(`^/v1/.+/stream$`)'
      service: board
      tls: {}
    board:
      entryPoints: [https]
      rule: 'Host(`board.{{ env "DOMAIN" }}`)'
      middlewares: [compress]
      service: board
      tls: {}
  middlewares:
    compress:
      compress: {includedContentTypes: [application/json]}
  services:
    ingest:
      loadBalancer:
        serversTransport: brief
        servers: [{{ range splitList " " (env "RECEIPT_HOSTS") }}{url: "http://{{ . }}:8470"}, {{ end }}]
    grpc:
      loadBalancer:
        servers: [{{ range splitList " " (env "RECEIPT_HOSTS") }}{url: "h2c://{{ . }}:8472"}, {{ end }}]
    board:
      loadBalancer:
        serversTransport: brief
        servers: [{{ range splitList " " (env "BOARD_HOSTS") }}{url: "http://{{ . }}:8471"}, {{ end }}]
  serversTransports:
    # Shorter than the services' own 75 s, so that no request meets a closing connection.
    brief:
      forwardingTimeouts: {idleConnTimeout: 30s}

tcp:
  routers:
    nats:
      entryPoints: [nats]
      rule: HostSNI(`{{ env "DOMAIN" }}`)
      service: nats
      tls: {options: senders}
  services:
    nats:
      loadBalancer:
        servers: [{{ range splitList " " (env "NATS_HOSTS") }}{address: "{{ . }}:4222"}, {{ end }}]

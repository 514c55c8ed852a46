# The chart creates no Secret. Each `existingSecret` names one in the release's namespace.

replicaCount: 2

image:
  repository: recallplan # where you pushed the Containerfile's image
  tag: "" # default: the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

mongodb:
  existingSecret: recallplan-mongodb
  uriKey: uri # its value is an address that names a database
  createStore: true # if false, a database with no store stops the pods
  tls:
    enabled: true
    existingSecret: "" # needed for either key below
    caKey: "" # such as ca.crt. Default: the image's public authorities
    certificateKey: "" # the client's certificate and private key, in one PEM file

# Any of embedder, tz, max_body_bytes, rate_limit and max_in_flight: see `recallplan serve --help`.
settings: {}
allowedHosts: [] # besides ingress.host and the Service's names
allowedOrigins: []

oak:
  enabled: false
  settings: {} # without the prefix oak_, such as {gamma: 0.95, expire: true}

# At most one of files, existingConfigMap and server. With none, the built-in policy applies.
policy:
  files: {} # a file's name, and its text
  existingConfigMap: ""
  archiveKey: "" # if that ConfigMap holds a .tar.gz, its key
  server:
    existingSecret: "" # for an OPA server of your own
    urlKey: url
    tokenKey: ""

metrics:
  port: 9420
  existingSecret: "" # if set, scrapers need its bearer token
  tokenKey: token

kafka:
  brokers: [] # HOST:PORT
  existingSecret: ""
  optionsKey: options # its value is librdkafka's settings, as a JSON object

ingress:
  enabled: false
  className: nginx
  host: ""
  annotations: {}
  tls:
    enabled: true
    secretName: "" # default: the Service's name and "-tls"

# A second Deployment that differs only in its image. It needs ingress-nginx.
canary:
  enabled: false
  weight: 10 # the percentage of the ingress's requests that it gets
  replicaCount: 1
  image: {} # any of repository, tag and pullPolicy

startupSeconds: 300 # allowed for opening the store and loading the model
resources:
  requests:
    cpu: 500m
    memory: 1Gi
  limits:
    memory: 2Gi

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile:
    type: RuntimeDefault

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
extraEnv: [] # for the libraries, such as HF_HOME or HTTPS_PROXY. Not for the service's settings
extraVolumes: []
extraVolumeMounts: []

# A gateway, two replicas, a worker and PostgreSQL. docs/deployment.md says what to put in .env.

x-locked-down: &locked-down
  read_only: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]

# A variable with no value here is passed on only if it is set, in .env or in the shell.
x-proxies: &proxies
  HTTP_PROXY:
  HTTPS_PROXY:
  NO_PROXY:
  http_proxy:
  https_proxy:
  no_proxy:

x-replica: &replica
  <<: *locked-down
  build:
    context: .
    args:
      <<: *proxies
      EXTRAS:
      PIP_INDEX_URL:
  environment:
    <<: *proxies
    HF_ENDPOINT:
    HF_TOKEN:
    HF_HUB_OFFLINE:
    PHONOTACT_DATABASE_URL: postgresql://phonotact@database/phonotact
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    PHONOTACT_API_KEYS: ${PHONOTACT_API_KEYS:?set it in .env}
    PHONOTACT_READ_API_KEYS:
    PHONOTACT_COLLECTION_KEYS:
    PHONOTACT_WEBHOOK_URL:
    PHONOTACT_WEBHOOK_SECRET:
    PHONOTACT_MODEL:
    PHONOTACT_WHISPER:
    PHONOTACT_RECOGNIZER:
    PHONOTACT_THREADS:
    PHONOTACT_OPUS_KBPS:
    PHONOTACT_MOST_REQUESTS:
    PHONOTACT_LIVE_CHANNELS:
    PHONOTACT_TWILIO_AUTH_TOKEN:
    PHONOTACT_JOB_LEASE:
    PHONOTACT_WARM_UP:
    PHONOTACT_RUN_JOBS: "false"
    PHONOTACT_ROOT_PATH: /phonotact
    PHONOTACT_TRUSTED_PROXIES: 172.28.85.2
  volumes: [cache:/data]
  tmpfs: [/tmp]
  stop_grace_period: 2m
  depends_on:
    database:
      condition: service_healthy

services:
  gateway:
    <<: *locked-down
    image: nginxinc/nginx-unprivileged:1.28-alpine
    environment:
      LISTEN: "8080"
      REPLICA_1: 172.28.85.3:8000
      REPLICA_2: 172.28.85.4:8000
    ports: ["${GATEWAY_ADDRESS:-127.0.0.1:8080}:8080"]
    volumes: [./deploy/gateway.conf.template:/etc/nginx/templates/default.conf.template:ro]
    tmpfs: [/tmp, "/etc/nginx/conf.d:uid=101"]
    networks:
      default:
        ipv4_address: 172.28.85.2
    depends_on: [replica-1, replica-2]

  # Fixed addresses, since nginx looks a name up only once and would lose a restarted replica.
  replica-1:
    <<: *replica
    networks:
      default:
        ipv4_address: 172.28.85.3

  replica-2:
    <<: *replica
    networks:
      default:
        ipv4_address: 172.28.85.4

  # It runs the jobs. For more: docker compose up -d --scale worker=4
  worker:
    <<: *replica
    command: [worker]
    healthcheck:
      disable: true

  database:
    image: postgres:17-alpine
    restart: unless-stopped
    shm_size: 1gb  # parallel queries and vacuums outgrow Docker's 64 MB
    environment:
      POSTGRES_USER: phonotact
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=phonotact]
      interval: 3s
      retries: 20

networks:
  default:
    ipam:
      config:
        - subnet: 172.28.85.0/24
          ip_range: 172.28.85.128/25

volumes:
  cache:
  database:

apiVersion: v2
name: sluice
description: Sluice's services and a three-node NATS cluster. Postgres and the S3 bucket are yours.
version: 0.1.0
appVersion: v0.1.0
kubeVersion: ">=1.30.0-0"

name: gemelo
slug: gemelo
version: "0.1.0"
description: A digital twin that builds itself from your sensor history
arch: [aarch64, amd64]
ports:
  8470/tcp: 8470
webui: http://[HOST]:[PORT:8470]
backup: cold
options:
  password: null
  hosts: [homeassistant.local, homeassistant]
schema:
  password: password
  hosts: [str]

apiVersion: v2
name: reactor
description: A stand-in for UniFi Reactor's chart, with what an upgrade has to fit.
version: 1.5.0
appVersion: 1.5.0

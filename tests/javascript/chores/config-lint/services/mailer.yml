name: mailer
image: mailer:1.0.3
replicas: 2
replicas: 3

services:
  broker:
    image: rabbitmq:3.13
   restart: always

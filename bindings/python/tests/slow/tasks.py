"""The same application for Celery, whose broker is a directory."""

import app
from celery import Celery

celery = Celery(broker="filesystem://")
celery.conf.broker_transport_options = {
    "data_folder_in": "queue",
    "data_folder_out": "queue",
    "polling_interval": 0.02,
}
celery.conf.update(worker_enable_remote_control=False, worker_prefetch_multiplier=0)
count = celery.task(app.count, name="count")

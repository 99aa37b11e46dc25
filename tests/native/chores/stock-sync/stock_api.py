import logging

import requests
from requests.adapters import HTTPAdapter, Retry

log = logging.getLogger(__name__)


class StockApi:
    def __init__(self, base, token):
        self.base = base.rstrip("/")
        self.session = requests.Session()
        self.session.headers["Authorization"] = f"Bearer {token}"
        retry = Retry(total=2, backoff_factor=0.2, status_forcelist=[502, 503])
        self.session.mount(self.base, HTTPAdapter(max_retries=retry))

    def get(self, path, **params):
        log.info("GET %s %s", path, params)
        response = self.session.get(self.base + path, params=params, timeout=15)
        response.raise_for_status()
        return response

    def items(self):
        page = 1
        while page:
            body = self.get("/items", page=page).json()
            yield from body["items"]
            page = body["next"]

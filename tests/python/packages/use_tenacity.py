# /// script
# dependencies = ["tenacity==9.2.1"]
# ///
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_fixed

attempts = []


@retry(stop=stop_after_attempt(5), wait=wait_fixed(0.01), retry=retry_if_exception_type(ConnectionError))
def flaky():
    attempts.append(len(attempts) + 1)
    if len(attempts) < 3:
        raise ConnectionError("try again")
    return "done"


print(flaky(), attempts, flaky.statistics["attempt_number"])

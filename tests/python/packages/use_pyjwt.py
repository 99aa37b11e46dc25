# /// script
# dependencies = ["PyJWT==2.15.1"]
# ///
import jwt

key = "an-example-signing-key-of-at-least-32-bytes"
token = jwt.encode({"sub": "42", "aud": "shop", "role": "reader"}, key, algorithm="HS256")
print(token)
print(jwt.get_unverified_header(token))
print(jwt.decode(token, key, algorithms=["HS256"], audience="shop"))
try:
    jwt.decode(jwt.encode({"exp": 1}, key, algorithm="HS256"), key, algorithms=["HS256"])
except jwt.ExpiredSignatureError as error:
    print("rejected:", error)

"""Prints the URL that AWS's own code signs, for the tests to compare ours with.

Usage: aws_signer.py REGION TIME KEY_ID SECRET SESSION_TOKEN [STS_URL]

Without a URL it is the one inside a token for Amazon MSK. Nothing is sent anywhere.
"""

import base64
import sys
from datetime import datetime, timezone
from importlib import import_module
from unittest.mock import patch


def main() -> None:
    region, time, key_id, secret, session, *sts_url = sys.argv[1:]
    # These packages have no types, and are on the path only for this script.
    auth = import_module("botocore.auth")
    credentials = import_module("botocore.credentials")
    keys = credentials.Credentials(key_id, secret, session or None)
    now = datetime.strptime(time, "%Y%m%dT%H%M%SZ").replace(tzinfo=timezone.utc)
    with patch.object(auth, "get_current_datetime", return_value=now):
        if sts_url:
            request = import_module("botocore.awsrequest").AWSRequest("GET", sts_url[0])
            auth.SigV4QueryAuth(keys, "sts", region, expires=900).add_auth(request)
            print(request.url)
            return
        provider = credentials.CredentialProvider()
        provider.load = lambda: keys
        signer = import_module("aws_msk_iam_sasl_signer.MSKAuthTokenProvider")
        token, _ = signer.generate_auth_token_from_credentials_provider(
            region, provider
        )
        print(base64.urlsafe_b64decode(token + "==").decode())


if __name__ == "__main__":
    main()

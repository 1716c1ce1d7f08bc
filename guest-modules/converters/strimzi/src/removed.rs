//! The fields that left the API together with the `oauth`, `keycloak` and `opa` types.

#[rustfmt::skip]
const HTTP: &[&str] = &[
    "clientId", "connectTimeoutSeconds", "disableTlsHostnameVerification", "enableMetrics", "httpRetries",
    "includeAcceptHeader", "readTimeoutSeconds", "tlsTrustedCertificates", "tokenEndpointUri",
];

const OAUTH: &[&str] = &["accessTokenIsJwt", "clientSecret", "httpRetryPauseMs"];

/// With `secrets`, which belonged to `type: custom`.
#[rustfmt::skip]
pub const LISTENER_OAUTH: &[&[&str]] = &[HTTP, OAUTH, &[
    "checkAccessTokenType", "checkAudience", "checkIssuer", "clientAudience", "clientGrantType", "clientScope",
    "customClaimCheck", "enableECDSA", "enableOauthBearer", "enablePlain", "failFast", "fallbackUserNameClaim",
    "fallbackUserNamePrefix", "groupsClaim", "groupsClaimDelimiter", "introspectionEndpointUri", "jwksEndpointUri",
    "jwksExpirySeconds", "jwksIgnoreKeyUse", "jwksMinRefreshPauseSeconds", "jwksRefreshSeconds",
    "maxSecondsWithoutReauthentication", "secrets", "serverBearerTokenLocation", "userInfoEndpointUri",
    "userNameClaim", "userNamePrefix", "validIssuerUri", "validTokenType",
]];

#[rustfmt::skip]
pub const CLIENT_OAUTH: &[&[&str]] = &[HTTP, OAUTH, &[
    "accessToken", "accessTokenLocation", "audience", "clientAssertion", "clientAssertionLocation",
    "clientAssertionType", "grantType", "maxTokenExpirySeconds", "refreshToken", "saslExtensions", "scope",
]];

#[rustfmt::skip]
pub const AUTHORIZATION: &[&[&str]] = &[HTTP, &[
    "allowOnError", "delegateToKafkaAcls", "expireAfterMs", "grantsAlwaysLatest", "grantsGcPeriodSeconds",
    "grantsMaxIdleTimeSeconds", "grantsRefreshPeriodSeconds", "grantsRefreshPoolSize", "initialCacheCapacity",
    "maximumCacheSize", "url",
]];

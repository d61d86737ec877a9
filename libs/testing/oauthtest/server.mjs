// oidc-provider, with single-use refresh tokens, and routes under /test that stand in for a person's consent and an API's check.
import http from "node:http";
import Provider from "oidc-provider";

const server = http.createServer();
await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
const issuer = `http://127.0.0.1:${server.address().port}`;
const provider = new Provider(issuer, {
  clients: [{
    client_id: "sluice",
    client_secret: process.env.CLIENT_SECRET,
    grant_types: ["authorization_code", "client_credentials", "refresh_token"],
    redirect_uris: [issuer],
  }],
  features: { clientCredentials: { enabled: true } },
  scopes: ["offline_access", "read"],
  rotateRefreshToken: true,
  findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
});

const find = async (token) => (await provider.AccessToken.find(token)) ?? (await provider.ClientCredentials.find(token));
const routes = {
  async "/test/consent"() {
    const grant = new provider.Grant({ accountId: "owner", clientId: "sluice" });
    grant.addOIDCScope("offline_access read");
    const client = await provider.Client.find("sluice");
    return new provider.RefreshToken({ accountId: "owner", client, grantId: await grant.save(), scope: "offline_access read", gty: "authorization_code" }).save();
  },
  async "/test/scope"(token) {
    return (await find(token))?.scope;
  },
  async "/test/expire"(token) {
    await (await find(token))?.destroy();
  },
};

const callback = provider.callback();
server.on("request", async (request, response) => {
  const url = new URL(request.url, issuer);
  if (url.pathname in routes) {
    response.end((await routes[url.pathname](url.searchParams.get("token"))) ?? "");
  } else {
    callback(request, response);
  }
});
process.stdin.on("end", () => process.exit()).resume();
console.log(`listening at ${issuer}`);

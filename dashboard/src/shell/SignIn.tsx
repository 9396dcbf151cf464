import { Building } from "lucide-react";
import { useState } from "react";
import { loadSignInMethods, signIn, startSingleSignOn } from "../api/credentials";
import { useAsync } from "../api/hooks";
import { TextField } from "../forms/fields";
import { Button } from "../ui/Button";
import { Callout } from "../ui/display";
import { Brand } from "./Brand";

export function SignIn({ error }: { error?: string }) {
  const [token, setToken] = useState<string | null>(null);
  const hasOidc = useAsync(loadSignInMethods, null).data?.oidc;
  return (
    <main className="sign-in">
      <form
        className="card stack"
        onSubmit={(event) => {
          event.preventDefault();
          signIn(token?.trim() ?? "");
        }}
      >
        <Brand />
        <div>
          <h1>Sign in</h1>
          <p className="muted">
            Open the link that <code>patchbay serve</code> shows on its terminal, or paste an admin or viewer token.
          </p>
        </div>
        {error && (
          <Callout tone="bad" role="alert">
            {error}
          </Callout>
        )}
        {hasOidc && (
          <Button kind="primary" icon={Building} onClick={startSingleSignOn}>
            Sign in with your organization
          </Button>
        )}
        <TextField
          label="Token"
          type="password"
          autoComplete="current-password"
          required
          autoFocus
          pattern="\s*[!-~]+\s*"
          title="A token has only ASCII letters, digits and punctuation."
          value={token}
          onChange={setToken}
        />
        <Button type="submit" kind={hasOidc ? "plain" : "primary"}>
          Sign in
        </Button>
      </form>
    </main>
  );
}

import { useMemo } from "react";
import { Provider } from "urql";
import { connect } from "../api/client";
import { credentials, signOut } from "../api/credentials";
import { graphql } from "../api/graphql";
import { useData } from "../api/hooks";
import { ViewerContext } from "../api/viewer";
import { Button } from "../ui/Button";
import { Failed, Loading } from "../ui/states";
import { Shell } from "./Shell";
import { SignIn } from "./SignIn";

const VIEWER = graphql(`
  query Viewer {
    viewer {
      name
      role
    }
  }
`);

function SignedIn() {
  const { data, error } = useData(VIEWER, {});
  const { name, role } = data?.viewer ?? {};
  const viewer = useMemo(() => ({ name: name ?? "", isAdmin: role === "ADMIN" }), [name, role]);

  if (!data) {
    if (!error) return <Loading />;
    return (
      <Failed message={error.message}>
        <Button onClick={() => signOut()}>Sign out</Button>
      </Failed>
    );
  }
  return (
    <ViewerContext value={viewer}>
      <Shell />
    </ViewerContext>
  );
}

export function App() {
  const { csrfToken, isSigningIn, error } = credentials.useValue();
  const client = useMemo(() => csrfToken && connect(csrfToken), [csrfToken]);
  if (!client) return isSigningIn ? <Loading /> : <SignIn error={error} />;
  return (
    <Provider key={csrfToken} value={client}>
      <SignedIn />
    </Provider>
  );
}

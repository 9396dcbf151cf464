import { createContext, use, type ReactNode } from "react";

export const ViewerContext = createContext({ name: "", isAdmin: false });

export const useIsAdmin = () => use(ViewerContext).isAdmin;

/** Leaves out what a viewer's token would be refused. */
export function AdminOnly({ children }: { children: ReactNode }) {
  return useIsAdmin() ? children : null;
}

import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  plugins: [react()],
  build: {
    // The first browsers with light-dark() and CSS nesting, which the styles rely on.
    target: ["chrome123", "firefox125", "safari17.5"],
    // The content security policy allows no data: URLs.
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    license: { fileName: "licenses.md" },
    chunkSizeWarningLimit: 800,
  },
  server: {
    proxy: {
      "^/(graphql|auth/|files|outbox/|attachments/)": {
        target: process.env.PATCHBAY_URL ?? "http://127.0.0.1:55765",
        ws: true,
      },
    },
  },
});

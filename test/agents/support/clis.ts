const KEY = "dummy-key";

/**
 * Per CLI: its `harness` kind, a model that the mock serves, and the variables and files under HOME that point it at
 * the mock. `settings` are the user's own, added to the CLI's config file.
 */
export const CLIS = {
  claude: {
    kind: "claude-code",
    model: "claude-opus-5",
    env: (url) => ({
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: KEY,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      // Otherwise a 401 is retried for three minutes.
      CLAUDE_CODE_MAX_RETRIES: "1",
    }),
    files: (_, settings = {}) => ({ ".claude/settings.json": JSON.stringify(settings) }),
  },

  codex: {
    kind: "codex",
    // A made-up name: the built-in models are offered no plain shell tool.
    model: "mock-model",
    env: () => ({ MOCK_API_KEY: KEY }),
    files: (url, settings = "") => ({
      ".codex/config.toml": `${settings}
model = "mock-model"
model_provider = "mock"
check_for_update_on_startup = false
analytics = { enabled = false }
model_providers.mock = { name = "mock", base_url = "${url}/v1", env_key = "MOCK_API_KEY", wire_api = "responses" }
`,
    }),
  },

  opencode: {
    kind: "opencode",
    model: "mock/mock-model",
    env: () => ({
      OPENCODE_DISABLE_AUTOUPDATE: "1",
      OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
      OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
      OPENCODE_DISABLE_MODELS_FETCH: "1",
    }),
    files: (url, settings) => ({
      ".config/opencode/opencode.json": JSON.stringify({
        model: "mock/mock-model",
        share: "disabled",
        provider: {
          mock: {
            npm: "@ai-sdk/openai-compatible",
            options: { baseURL: `${url}/v1`, apiKey: KEY },
            models: { "mock-model": {} },
          },
        },
        ...settings,
      }),
    }),
  },

  gemini: {
    kind: "gemini",
    model: "mock-model",
    env: (url) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: KEY }),
    files: (_, settings) => ({
      ".gemini/settings.json": JSON.stringify({
        security: { auth: { selectedType: "gemini-api-key" } },
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
        privacy: { usageStatisticsEnabled: false },
        ...settings,
      }),
    }),
  },

  pi: {
    kind: "pi",
    model: "mock/mock-model",
    env: () => ({ PI_OFFLINE: "1", PI_TELEMETRY: "0" }),
    files: (url, settings) => ({
      ".pi/agent/settings.json": JSON.stringify({ defaultProvider: "mock", defaultModel: "mock-model", ...settings }),
      ".pi/agent/models.json": JSON.stringify({
        providers: {
          mock: { baseUrl: `${url}/v1`, api: "openai-completions", apiKey: KEY, models: [{ id: "mock-model" }] },
        },
      }),
    }),
  },

  copilot: {
    kind: "copilot",
    model: "mock-model",
    env: (url) => ({
      COPILOT_PROVIDER_BASE_URL: `${url}/v1`,
      COPILOT_PROVIDER_API_KEY: KEY,
      COPILOT_MODEL: "mock-model",
      COPILOT_OFFLINE: "true",
      COPILOT_AUTO_UPDATE: "false",
    }),
    files: () => ({}),
  },

  qwen: {
    kind: "qwen",
    model: "mock-model",
    env: (url) => ({ OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: KEY, OPENAI_MODEL: "mock-model" }),
    files: (_, settings) => ({
      ".qwen/settings.json": JSON.stringify({
        security: { auth: { selectedType: "openai" } },
        general: { enableAutoUpdate: false },
        // Otherwise a call of its own, with tools, follows the answer.
        memory: { enableManagedAutoMemory: false },
        privacy: { usageStatisticsEnabled: false },
        ...settings,
      }),
    }),
  },

  crush: {
    kind: "crush",
    model: "mock/mock-model",
    env: () => ({ CRUSH_DISABLE_METRICS: "1", CRUSH_DISABLE_PROVIDER_AUTO_UPDATE: "1" }),
    files: (url) => ({
      ".config/crush/crush.json": JSON.stringify({
        providers: {
          mock: {
            type: "openai-compat",
            base_url: `${url}/v1`,
            api_key: KEY,
            models: [{ id: "mock-model", name: "mock", context_window: 200_000, default_max_tokens: 4096 }],
          },
        },
      }),
    }),
  },
};

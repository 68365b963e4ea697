export const MANAGER_NAMES = ["systemd", "launchd"] as const;
export type ManagerName = (typeof MANAGER_NAMES)[number];

export const NATIVE_MANAGER: ManagerName = process.platform === "darwin" ? "launchd" : "systemd";

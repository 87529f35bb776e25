export const API_GROUP = "reactor.robbeverhelst.com";
export const API_VERSION = `${API_GROUP}/v1alpha1`;
export const FIELD_MANAGER = "reactor";

/** The full name of one of Reactor's annotations, labels or finalizers. */
export const qualified = (name: string): string => `${API_GROUP}/${name}`;

export const RELEASE_FINALIZER = qualified("release-claims");
export const PROTECTED_LABEL = qualified("protected");
export const EXCLUDE_ANNOTATION = qualified("exclude");
export const ALLOW_DATA_LOSS_ANNOTATION = qualified("allow-data-loss");

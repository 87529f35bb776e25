/** The members of node-unifi 2.5.1 that Reactor uses. Those with an underscore are why the version is pinned. */
declare module "node-unifi" {
  export interface HttpRequest {
    signal?: AbortSignal;
    headers: Record<string, string>;
  }

  export interface HttpResponse {
    status: number;
    data: unknown;
  }

  /** The controller's axios instance. */
  export interface Http {
    defaults: { maxRedirects?: number; maxContentLength?: number; proxy?: false };
    interceptors: {
      request: { use(prepare: (request: HttpRequest) => HttpRequest): void };
      response: {
        use(onAnswer: (response: HttpResponse) => HttpResponse, onError: (error: unknown) => never): void;
      };
    };
    request(request: { url: string; method: string; data?: object }): Promise<HttpResponse>;
  }

  export class Controller {
    constructor(options: { host: string; port: number; site: string; sslverify: boolean; timeout: number });
    login(username: string, password: string): Promise<true>;
    logout(): Promise<unknown>;
    getHealth(): Promise<unknown>;
    getAccessDevices(): Promise<unknown>;
    getWLanSettings(): Promise<unknown>;
    setWLanSettingsBase(id: string, record: object): Promise<unknown>;
    setDeviceSettingsBase(id: string, record: object): Promise<unknown>;
    powerCycleSwitchPort(mac: string, port: number): Promise<unknown>;
    customApiRequest(path: string): Promise<unknown>;
    protected _baseurl: URL;
    protected _unifios: boolean;
    protected _cookieJar: { getCookiesSync(url: string): { key: string; value: string }[] };
    protected get _instance(): Http;
    protected set _instance(http: Http);
    protected _init(): Promise<1 | 2>;
    protected _ensureLoggedIn(): Promise<true>;
  }
}

// Swagger UI at /docs, with the routes in the order in which their examples succeed.

const step = (route) => route.getIn(["operation", "x-step"]);

/** Swagger UI sends the fields that were left blank, and the service refuses an empty file. */
function withoutBlankFields(request) {
  if (request.body instanceof FormData) {
    const filled = [...request.body].filter(([, value]) => value !== "");
    request.body = new FormData();
    for (const [name, value] of filled) request.body.append(name, value);
  }
  return request;
}

/** Once a body has been edited, Swagger UI would send the form's fields as the JSON, or back. */
const exampleOfEachType = () => ({
  statePlugins: {
    oas3: {
      wrapActions: {
        setRequestContentType:
          (original, { oas3Actions, oas3Selectors }) =>
          ({ value, pathMethod }) => {
            const earlier = oas3Selectors.requestContentType(...pathMethod);
            if (earlier && earlier !== value) {
              oas3Actions.setRetainRequestBodyValueFlag({ value: false, pathMethod });
              oas3Actions.setRequestBodyValue({ value: undefined, pathMethod });
            }
            return original({ value, pathMethod });
          },
      },
    },
  },
});

SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#docs",
  plugins: [exampleOfEachType],
  deepLinking: true,
  tryItOutEnabled: true,
  defaultModelsExpandDepth: 0,
  validatorUrl: null,
  operationsSorter: (a, b) => step(a) - step(b),
  requestInterceptor: withoutBlankFields,
});

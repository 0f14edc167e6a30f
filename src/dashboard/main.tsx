import { render } from "preact";
import { LocationProvider, Route, Router, useLocation } from "preact-iso/router";
import { STYLES } from "../plots/styles.ts";
import { AnalysisPage } from "./analysis/page.tsx";
import { keepDrafts } from "./drafts.ts";
import { ComparePage } from "./jobs/compare.tsx";
import { JobPage } from "./jobs/job-page.tsx";
import { JobsPage } from "./jobs/list.tsx";
import { KeyButton, KeyDialog } from "./key-dialog.tsx";
import { ReferencePage } from "./reference/page.tsx";
import { isAskingForKey, key } from "./session.ts";
import { StudiesPage } from "./studies/page.tsx";

const PAGES = { "/": "Analysis", "/studies": "Studies", "/jobs": "Jobs", "/docs": "API" };

const KeyedJobPage = ({ id }: { id: string }) => <JobPage key={id} id={id} />;

function Shell() {
  const { path } = useLocation();
  const section = `/${path.split("/")[1]}`.replace("/compare", "/jobs");
  return (
    <>
      <a class="skip" href="#main">
        Skip to the content
      </a>
      <header class="top">
        <a class="brand" href="/">
          <img src="/assets/icon.svg" alt="" width="26" height="26" />
          <span>Covarium</span>
        </a>
        <nav aria-label="Pages">
          {Object.entries(PAGES).map(([href, name]) => (
            <a key={href} href={href} aria-current={href === section ? "page" : undefined}>
              {name}
            </a>
          ))}
        </nav>
        <KeyButton key={key.value} />
      </header>
      {/* Nothing that one key has loaded stays for the next. */}
      <main key={key.value} id="main" tabIndex={-1}>
        <Router onRouteChange={() => document.getElementById("main")?.focus({ preventScroll: true })}>
          <Route path="/studies" component={StudiesPage} />
          <Route path="/jobs" component={JobsPage} />
          <Route path="/jobs/:id" component={KeyedJobPage} />
          <Route path="/compare" component={ComparePage} />
          <Route path="/docs" component={ReferencePage} />
          <Route default component={AnalysisPage} />
        </Router>
      </main>
      {isAskingForKey.value && <KeyDialog />}
    </>
  );
}

const sheet = new CSSStyleSheet();
sheet.replaceSync(STYLES);
document.adoptedStyleSheets = [sheet];

keepDrafts();
render(
  <LocationProvider scope={/^\/($|jobs|compare|studies|docs)/}>
    <Shell />
  </LocationProvider>,
  document.body,
);

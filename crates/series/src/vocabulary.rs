//! The words that signals are named with, and what each says.
//!
//! Words are in lower case without accents, English first, then German, French, Spanish and Dutch. A phrase is written
//! as one word (`setpoint`, `dayofweek`), and a plural in `s` needs no entry. A word may stand in several rows.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::quantity::Quantity;

/// What a word says about a signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sense {
    /// What is measured.
    Quantity(Quantity),
    /// The open air.
    Outdoors,
    /// A quantity that is the weather's unless the name puts it indoors.
    Weather,
    /// A place indoors.
    Room,
    /// A place of no particular kind, which needs a number or another word to tell it apart.
    Space,
    /// Tells a thing from others of its kind: `guest bedroom`.
    Which,
    /// A stream of air or water within a plant.
    Stream,
    /// What has a level.
    Liquid,
    /// Equipment that a controller runs, and that is a thing of its own.
    Machine,
    /// Equipment that a controller runs, and that is usually part of something else.
    Actuator,
    /// An actuator whose bare name stands for its position.
    Valve,
    /// What people switch by hand.
    Appliance,
    /// What people draw by hand.
    Shade,
    /// Any other part of a room or a plant.
    Fitting,
    /// A wanted value.
    Setpoint,
    /// A choice among ways of running.
    Mode,
    /// A controller's output.
    Command,
    /// Whether or how hard equipment runs.
    Running,
    /// Equipment's report on itself.
    Fault,
    /// Says use or output, unless the name has a quantity: `gas`, but `gas pressure`.
    Use,
    /// What energy costs.
    Price,
    /// What the calendar fixes.
    Calendar,
    /// What is stated ahead of time.
    Forecast,
    /// Adding heat.
    Heating,
    /// Taking heat away.
    Cooling,
    /// The lower of two limits.
    Low,
    /// The upper of two limits.
    High,
    /// Of the sun.
    Solar,
    /// Says that a humidity is no percentage.
    Absolute,
    /// Names neither a thing nor a quantity.
    Filler,
}

/// What a word in the vocabulary's spelling says. Empty if it is unknown.
pub(crate) fn senses(word: &str) -> &'static [Sense] {
    /// Shorter words that end in `s` are more often codes than plurals: `ins`, `ats`.
    const SHORTEST_SINGULAR: usize = 3;
    let singular = word
        .strip_suffix('s')
        .filter(|singular| singular.len() >= SHORTEST_SINGULAR);
    SENSES
        .get(word)
        .or_else(|| SENSES.get(singular?))
        .map_or(&[], Vec::as_slice)
}

static SENSES: LazyLock<HashMap<&str, Vec<Sense>>> = LazyLock::new(|| {
    let quantities = QUANTITIES
        .iter()
        .map(|&(quantity, words)| (Sense::Quantity(quantity), words));
    let mut senses: HashMap<&str, Vec<Sense>> = HashMap::new();
    for (sense, words) in quantities.chain(OTHER_WORDS.iter().copied()) {
        for word in words.split_whitespace() {
            senses.entry(word).or_default().push(sense);
        }
    }
    senses
});

/// The domains that begin Home Assistant's ids, as in `light.hall`.
pub(crate) const DOMAINS: &str = "alarm_control_panel automation binary_sensor button calendar camera climate counter \
    cover device_tracker event fan group humidifier input_boolean input_button input_datetime input_number \
    input_select input_text light lock media_player number person remote scene schedule script select sensor siren \
    sun switch timer update vacuum valve water_heater weather zone";

const QUANTITIES: &[(Quantity, &str)] = &[
    (
        Quantity::Temperature,
        "temperature temp tmp thermocouple dewpoint dewp drybulb wetbulb tempair sat dat rat mat oat znt zat \
         chwst chwrt hwst hwrt \
         temperatur taupunkt \
         rosee \
         temperatura \
         temperatuur dauwpunt",
    ),
    (
        Quantity::Humidity,
        "humidity humid hum rh oah moisture \
         feuchte feuchtigkeit luftfeuchte luftfeuchtigkeit \
         humidite hygrometrie \
         humedad \
         vochtigheid luchtvochtigheid",
    ),
    (
        Quantity::Pressure,
        "pressure press pres dp barometer barometric baro \
         druck luftdruck \
         pression \
         presion \
         druk luchtdruk",
    ),
    (
        Quantity::Concentration,
        "concentration co2 eco2 co voc tvoc nox no2 so2 o3 ozone pm1 pm10 pm25 monoxide dioxide oxide radon \
         aqi carbon nitrogen turbidity chlorine \
         feinstaub \
         fijnstof",
    ),
    (
        Quantity::Power,
        "power energy consumption consumed usage yield generated generation eload kw kwh wh mwh watt \
         leistung energie verbrauch ertrag erzeugung bezug einspeisung \
         puissance consommation conso \
         potencia energia consumo \
         vermogen verbruik opbrengst",
    ),
    (
        Quantity::PowerFactor,
        "powerfactor pf cosphi leistungsfaktor",
    ),
    (
        Quantity::Voltage,
        "voltage volt spannung tension voltaje spanning",
    ),
    (
        Quantity::Current,
        "current amp ampere \
         stromstarke \
         courant intensite \
         corriente",
    ),
    (
        Quantity::Battery,
        "battery batt soc stateofcharge \
         batterie akku ladezustand \
         bateria \
         batterij accu",
    ),
    (
        Quantity::Flow,
        "flow flowrate airflow cfm gpm \
         durchfluss volumenstrom \
         debit \
         caudal flujo \
         debiet",
    ),
    (
        Quantity::Level,
        "level lvl depth fullstand pegel niveau nivel peil",
    ),
    (
        Quantity::Speed,
        "speed spd rpm velocity frequency freq \
         geschwindigkeit drehzahl frequenz \
         vitesse frequence \
         velocidad frecuencia \
         snelheid toerental",
    ),
    (
        Quantity::Position,
        "position pos opening \
         stellung \
         ouverture \
         posicion apertura \
         positie",
    ),
    (
        Quantity::Light,
        "light lighting illuminance illumination brightness luminosity lux \
         licht helligkeit beleuchtung \
         lumiere luminosite eclairage \
         luz luminosidad iluminacion \
         verlichting helderheid",
    ),
    (
        Quantity::Irradiance,
        "irradiance irradiation radiation insolation pyranometer ghi dni dhi poa sun sunshine uvi uvindex \
         sonne strahlung einstrahlung globalstrahlung sonneneinstrahlung \
         soleil rayonnement ensoleillement \
         sol radiacion irradiancia piranometro \
         zon straling instraling",
    ),
    (
        Quantity::Wind,
        "wind gust wspm boe vent rafale viento windstoot",
    ),
    (
        Quantity::Direction,
        "direction dir wd bearing azimuth \
         richtung \
         direccion \
         richting",
    ),
    (
        Quantity::Rain,
        "rain rainfall precipitation precip prcp snow snowfall \
         regen niederschlag schnee \
         pluie \
         lluvia precipitacion \
         neerslag",
    ),
    (
        Quantity::Presence,
        "motion occupancy occupied occupant occ presence pir \
         bewegung bewegungsmelder prasenz anwesenheit belegung \
         mouvement occupation \
         movimiento presencia ocupacion \
         beweging aanwezigheid bezetting",
    ),
    (
        Quantity::Contact,
        "contact door window \
         kontakt tur tuer fenster \
         porte fenetre \
         contacto puerta ventana \
         deur raam",
    ),
    (Quantity::Count, "count counter people anzahl nombre aantal"),
    (
        Quantity::Other,
        "sound noise soundpressure vibration accelerometer acceleration torque weight ph conductivity smoke \
         leak rssi linkquality \
         larm rauch gewicht \
         bruit fumee \
         ruido humo \
         geluid rook",
    ),
];

const OTHER_WORDS: &[(Sense, &str)] = &[
    (
        Sense::Outdoors,
        "outdoor outside exterior ambient weather weatherstation meteo oa \
         aussen draussen wetter \
         exterieur exterieure ext dehors \
         afuera \
         buiten",
    ),
    (
        Sense::Weather,
        "oat oah drybulb wetbulb dewpoint dewp tempair barometer barometric baro cloud cloudiness visibility wd \
         taupunkt luftdruck bewolkung \
         rosee \
         nubosidad \
         dauwpunt luchtdruk bewolking",
    ),
    (
        Sense::Room,
        "indoor inside interior kitchen bedroom bathroom toilet wc hall hallway corridor lounge office study \
         garage attic loft basement cellar laundry nursery lobby \
         innen kuche kueche wohnzimmer schlafzimmer kinderzimmer badezimmer bad flur buro buero keller \
         interieur interieure cuisine salon sejour chambre salledebain bureau couloir \
         cocina comedor dormitorio habitacion bano pasillo oficina \
         binnen keuken woonkamer slaapkamer badkamer zolder kantoor",
    ),
    (
        Sense::Space,
        "room zone zn space house home \
         raum zimmer haus \
         piece salle maison \
         sala zona casa \
         kamer huis",
    ),
    (
        Sense::Which,
        "master guest kid front back rear upstairs downstairs north south east west first second third",
    ),
    (
        Sense::Stream,
        "supply return mixed discharge exhaust inlet outlet duct entering leaving suction sa ra ma da chw hw \
         vorlauf rucklauf ruecklauf zuluft abluft \
         depart retour soufflage \
         impulsion retorno \
         aanvoer",
    ),
    (Sense::Liquid, "water oil fuel drum sump wasser eau agua"),
    (
        Sense::Machine,
        "boiler chiller compressor heatpump outdoorunit furnace humidifier dehumidifier \
         kessel warmepumpe waermepumpe verdichter kompressor \
         chaudiere compresseur \
         caldera compresor \
         ketel warmtepomp",
    ),
    (
        Sense::Actuator,
        "fan pump heater burner blower vfd coil \
         lufter luefter ventilator pumpe brenner heizstab \
         ventilateur pompe bruleur \
         ventilador bomba calentador quemador \
         pomp brander",
    ),
    (
        Sense::Valve,
        "valve vlv damper dmpr \
         ventil klappe \
         vanne registre \
         valvula compuerta \
         klep",
    ),
    (
        Sense::Appliance,
        "lamp tv television coffee kettle radio speaker \
         lampe fernseher kaffeemaschine \
         cafetiere tele \
         lampara cafetera \
         koffie koffiezetapparaat",
    ),
    (
        Sense::Shade,
        "blind shutter curtain shade awning \
         rollladen rolladen rollo jalousie markise \
         volet rideau \
         persiana cortina toldo \
         rolluik gordijn",
    ),
    (
        Sense::Fitting,
        "load grid meter plug socket relay thermostat door window \
         steckdose tur tuer fenster \
         prise porte fenetre \
         enchufe termostato puerta ventana \
         stekker thermostaat deur raam",
    ),
    (
        Sense::Setpoint,
        "setpoint setpt stpt spt sp set setting target desired \
         soll sollwert \
         consigne cible \
         consigna objetivo \
         gewenst gewenste doel instelling",
    ),
    (Sense::Mode, "mode preset modus betriebsart modo"),
    (
        Sense::Command,
        "command cmd controlsignal controloutput hvacaction \
         stellsignal stellwert stellgrosse befehl \
         commande \
         comando mando \
         stuursignaal aansturing",
    ),
    (
        Sense::Running,
        "status sts state run running enable stage control output signal modulation duty \
         zustand betrieb stufe \
         etat marche \
         estado \
         stand",
    ),
    (
        Sense::Fault,
        "fault alarm error problem failure trip \
         storung stoerung fehler \
         defaut alarme \
         fallo alarma \
         storing",
    ),
    (
        Sense::Use,
        "load meter gas electricity electric electrical production pv grid import export \
         strom zahler zaehler \
         compteur electricite gaz \
         contador electricidad produccion \
         stroom elektriciteit",
    ),
    (
        Sense::Price,
        "price tariff \
         preis strompreis tarif \
         prix \
         precio tarifa \
         prijs tarief",
    ),
    (
        Sense::Calendar,
        "holiday vacation calendar schedule workday weekday weekend dayofweek \
         feiertag ferien zeitplan kalender \
         ferie vacances calendrier \
         festivo vacaciones horario calendario \
         feestdag vakantie rooster",
    ),
    (
        Sense::Forecast,
        "forecast plan planned \
         prognose vorhersage produktionsplan \
         prevision \
         pronostico \
         voorspelling verwachting",
    ),
    (
        Sense::Heating,
        "heating heat htg reheat \
         heizen heizung heiz \
         chauffage \
         calefaccion \
         verwarming verwarmen",
    ),
    (
        Sense::Cooling,
        "cooling cool clg \
         kuhlen kuehlen kuhlung kuehlung kuhl \
         refroidissement climatisation \
         refrigeracion \
         koeling koelen",
    ),
    (
        Sense::Low,
        "min minimum low lower lo \
         untere \
         bas basse \
         minima minimo \
         laag",
    ),
    (
        Sense::High,
        "max maximum high upper hi \
         obere \
         haut haute \
         maxima maximo \
         hoog",
    ),
    (
        Sense::Solar,
        "solar pv photovoltaic sunrise sunset daylight \
         photovoltaik \
         solaire photovoltaique \
         fotovoltaica \
         zonnepanelen",
    ),
    (
        Sense::Absolute,
        "absolute abs ratio specific absolue absoluta",
    ),
    (
        Sense::Filler,
        "sensor probe device value reading actual measured feedback indicator history virtual raw total tot sum \
         mean avg average std rms rel relative diff difference differential delta static rate air hot cold \
         chilled switch switches flag id number on off all other any none the of in at to for from and or with by is \
         not no last next new today yesterday daily weekly monthly yearly day week month year hour time turn \
         update download upload uptime mm hg \
         wert ist istwert luft gesamt heute alle an aus der die das im und \
         valeur capteur tous le la les du des en et \
         valor todos todas de del el los las \
         waarde lucht totaal vandaag aan uit het van",
    ),
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_word_is_spelled_as_names_are_looked_up_and_once_in_its_row() {
        for (word, senses) in SENSES.iter() {
            assert!(
                word.bytes()
                    .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit()),
                "{word}"
            );
            assert!(senses.windows(2).all(|pair| pair[0] != pair[1]), "{word}");
        }
    }
}
